package interop;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import interop.Shop.Order;
import interop.Shop.Quote;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.amqp.core.AmqpAdmin;
import org.springframework.amqp.rabbit.connection.CorrelationData;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;

@SpringBootTest
class MessagingTest {
    static final int PATIENCE = 30;

    @Autowired Shop shop;
    @Autowired RabbitTemplate template;
    @Autowired AmqpAdmin admin;
    @Value("${shop.orders}") String orders;
    @Value("${shop.failed}") String failed;

    @Test
    void adminHasDeclaredTheTopology() {
        assertThat(admin.getQueueInfo(orders).getConsumerCount()).isEqualTo(1);
        assertThat(admin.getQueueInfo(failed).getConsumerCount()).isZero();
        assertThat(admin.getQueueInfo(orders + ".missing")).isNull();
    }

    @Test
    void confirmedJsonReachesTheListener() throws Exception {
        var order = new Order("crème brûlée", 2);
        var correlation = new CorrelationData();
        template.convertAndSend("order.new", order, correlation);

        assertThat(correlation.getFuture().get(PATIENCE, SECONDS).ack()).isTrue();
        assertThat(correlation.getReturned()).isNull();
        assertThat(shop.accepted.poll(PATIENCE, SECONDS)).isEqualTo(order);
    }

    @Test
    void unroutableMessageIsReturnedBeforeItsConfirm() throws Exception {
        var order = new Order("tea", 1);
        var correlation = new CorrelationData();
        template.convertAndSend("nowhere", order, correlation);

        assertThat(correlation.getFuture().get(PATIENCE, SECONDS).ack()).isTrue();
        var returned = correlation.getReturned();
        assertThat(returned.getReplyCode()).isEqualTo(312);
        assertThat(returned.getReplyText()).isEqualTo("NO_ROUTE");
        assertThat(returned.getRoutingKey()).isEqualTo("nowhere");
        assertThat(template.getMessageConverter().fromMessage(returned.getMessage())).isEqualTo(order);
    }

    @Test
    void publishToAMissingExchangeIsNotConfirmed() throws Exception {
        var correlation = new CorrelationData();
        template.convertAndSend(orders + ".missing", "order.new", new Order("tea", 1), correlation);

        // The reason is the broker's 404 or Spring's own text, whichever thread sees the close first.
        assertThat(correlation.getFuture().get(PATIENCE, SECONDS).ack()).isFalse();
    }

    // The template falls back to a temporary queue in silence, so a reply alone proves too little.
    @Test
    void requestIsAnsweredByDirectReplyTo() {
        for (int quantity = 1; quantity <= 3; quantity++) {
            var quote = (Quote) template.convertSendAndReceive("quote", new Order("tea", quantity));

            assertThat(quote.price()).isEqualTo(7 * quantity);
            assertThat(quote.replyTo()).startsWith("amq.rabbitmq.reply-to.");
        }
    }

    @Test
    void anonymousQueueFeedsItsListener() throws Exception {
        var order = new Order("scones", 12);
        template.convertAndSend("announce.sale.today", order);

        assertThat(shop.announced.poll(PATIENCE, SECONDS)).isEqualTo(order);
    }

    @Test
    void failedListenerDeadLettersTheMessage() {
        var order = new Order("nothing", 0);
        template.convertAndSend("order.new", order);

        var message = template.receive(failed);
        assertThat(template.getMessageConverter().fromMessage(message)).isEqualTo(order);
        assertThat(message.getMessageProperties().getXDeathHeader()).hasSize(1);
        var death = message.getMessageProperties().getXDeathHeader().get(0);
        assertThat(death.get("reason")).isEqualTo("rejected");
        assertThat(death.get("queue")).isEqualTo(orders);
        assertThat(death.get("exchange")).isEqualTo(orders);
        assertThat(death.get("routing-keys")).isEqualTo(List.of("order.new"));
        assertThat(death.get("count")).isEqualTo(1L);
    }
}
